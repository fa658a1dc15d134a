"""Reading an agent's screen: its structure first, then rules inside a region."""
