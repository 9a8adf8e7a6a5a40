//! Explanations of data whose causes are known, and the pictures made of them.

mod explain;
mod plots;
mod support;
