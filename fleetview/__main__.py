from fleetview.cli.main import main

main()
