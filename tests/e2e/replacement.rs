//! Nothing is removed for a replacement that the API server would refuse.
