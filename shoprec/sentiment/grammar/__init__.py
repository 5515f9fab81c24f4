"""Parse matched terms into opinions by resolving negation, degree, contrast and opinion targets."""
