"""Everything that is fitted. It sees one training fold at a time."""
