"""Numbers, tables and equations as plain text, HTML and LaTeX."""
