from plumefinder.cli.main import main

main()
