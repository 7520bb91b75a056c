from closecall.cli.main import main

main()
