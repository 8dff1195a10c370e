"""The torch networks. Only training and export import them."""
