from agent_pacer.cli.main import main

main()
