//! No output shows the value of a Secret.
