from buscador.cli import main

main()
