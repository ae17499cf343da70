from wordflip.cli import main

main()
