"""The formats that `rate import` reads."""
