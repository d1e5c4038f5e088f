from nanaref.cli import main

main()
