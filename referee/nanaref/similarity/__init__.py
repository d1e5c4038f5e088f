"""`nanaref similar`: finding bots that look copied, by their code and by their moves."""
