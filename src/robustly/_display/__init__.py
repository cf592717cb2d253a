"""How results show themselves: text, notebook tables and plots."""
