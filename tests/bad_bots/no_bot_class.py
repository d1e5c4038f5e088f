"""Has a function, but no Bot class."""


def play(view):
    return view.legal_plays[0]
