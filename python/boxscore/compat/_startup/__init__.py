"""The folder that `boxscore run` puts on PYTHONPATH.

Every Python that the command starts imports these modules, even one without boxscore. They
therefore use only the standard library, and as little of it as they can.
"""
