from capture_agent.cli import main

main(prog_name="roomwave-agent")
