//! The valkey module, on real servers.

/// Makes two tests of each function that takes a `Transport`.
macro_rules! on_both_transports {
    ($($test:ident),+ $(,)?) => {
        mod direct {
            $(#[test] fn $test() { super::$test(super::Transport::Direct) })+
        }
        mod port_forward {
            $(#[test] fn $test() { super::$test(super::Transport::PortForward) })+
        }
    };
}

mod configuration;
mod database;
mod recovery;
mod scale_down;
mod under_load;
