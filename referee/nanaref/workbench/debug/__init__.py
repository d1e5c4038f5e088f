"""`nanaref debug`: taking a bot through a recorded seat's decisions."""
