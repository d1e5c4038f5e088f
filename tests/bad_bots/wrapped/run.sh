#!/bin/sh
# Leaves a daemon behind, and does not exec the bot.
(setsid sleep 1000 || sleep 1000) &
python -m nanaref_sdk player.py
echo done
