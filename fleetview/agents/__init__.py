"""One package per agent CLI: how to recognise it, bind it, decode its transcript and name its credential."""
