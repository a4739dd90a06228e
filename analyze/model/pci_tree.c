#include "analyze/model/pci_tree.h"

size_t pci_tree_common(const struct pci_tree *tree, size_t a, size_t b)
{
    size_t branch = tree->branch_of[a];
    while (branch != NO_INDEX && !device_set_has(&tree->branches[branch].devices, b))
        branch = tree->branches[branch].parent;
    return branch;
}

size_t pci_tree_outermost(const struct pci_tree *tree, size_t device)
{
    size_t top = tree->branch_of[device];
    while (top != NO_INDEX && tree->branches[top].parent != NO_INDEX)
        top = tree->branches[top].parent;
    return top;
}
