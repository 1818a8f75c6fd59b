"""How people write large numbers, and the lack of a value. All in lower case."""

GAPS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "?", "."}
NO_TEXT = GAPS | {"", "-"}
NO_NUMBER = NO_TEXT | {"none", "unknown", "missing", "nd", "inf", "-inf", "#div/0!", "#num!", "#value!"}

# Thousands separators that cannot be decimal marks, and the numbers that have them.
GROUPED = {
    ",": r"[+-]?[1-9]\d{0,2}(,\d{3})+\.\d+",
    ".": r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+",
    " ": r"[+-]?[1-9]\d{0,2}( \d{3})+([.,]\d+)?",
    "'": r"[+-]?[1-9]\d{0,2}('\d{3})+([.,]\d+)?",
}
