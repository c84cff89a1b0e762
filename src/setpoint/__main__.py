from setpoint.cli.main import main

main(prog_name="setpoint")
