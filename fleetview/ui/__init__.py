"""The console. It draws a view of the fleet and passes the operator's orders on; it decides no verdict.

Start with `actions/table.py` for what the keys do, and with `app.py` for how they arrive.

    poller -> state -> panels -> lines -> the terminal      what is shown
    app -> controller -> actions -> dialogs, jobs           what is done
"""
