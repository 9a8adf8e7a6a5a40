//! The numeric core of Foretide.
