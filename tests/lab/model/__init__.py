"""The stand-in model: an HTTP service on loopback that speaks three providers' APIs, and answers by a script."""
