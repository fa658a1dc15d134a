"""The states of an order, and which of the orders of a worker goes next."""
