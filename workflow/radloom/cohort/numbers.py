"""How people write large numbers."""

# Thousands separators that cannot be decimal marks, and the numbers that have them.
GROUPED = {
    ",": r"[+-]?[1-9]\d{0,2}(,\d{3})+\.\d+",
    ".": r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+",
    " ": r"[+-]?[1-9]\d{0,2}( \d{3})+([.,]\d+)?",
    "'": r"[+-]?[1-9]\d{0,2}('\d{3})+([.,]\d+)?",
}
