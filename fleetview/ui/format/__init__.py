"""How the console words and draws the fleet's data. These are pure functions, shared by panels and dialogs."""
