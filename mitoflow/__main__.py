from mitoflow.cli.app import main

main()
