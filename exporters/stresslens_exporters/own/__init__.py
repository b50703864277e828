"""Training on a lab's own labelled data: import, fit, evaluate and export."""
