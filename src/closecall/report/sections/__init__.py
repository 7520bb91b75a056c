"""The parts that several commands' summaries and pages share."""
