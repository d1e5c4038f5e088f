"""The smallest bot: legal plays come weakest first, and by default nothing is kept."""

from nanaref_sdk import Bot, Play, View


class Lowest(Bot):
    def play(self, view: View) -> Play:
        return view.legal_plays[0]
