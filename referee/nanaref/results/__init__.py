"""Records of matches, and the store and files that hold them."""
