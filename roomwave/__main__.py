from roomwave.cli import main

main(prog_name="roomwave")
