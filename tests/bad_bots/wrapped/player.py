from nanaref_sdk import Bot


class Player(Bot):
    def play(self, view):
        return view.legal_plays[0]
