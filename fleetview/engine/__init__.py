"""The watch loop, the operator's actions, and the view of the fleet that they share."""
