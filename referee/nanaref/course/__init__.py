"""Running a contest for a class: importing its download, the roster, grades and marks."""
