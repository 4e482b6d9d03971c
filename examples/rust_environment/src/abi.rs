//! The structs of qflint/env.h.

use std::os::raw::{c_char, c_void};

pub const VERSION: i32 = 1;

#[repr(C)]
pub struct Spaces {
    pub observation: *const c_char,
    pub action: *const c_char,
}

#[repr(C)]
pub struct Batch {
    pub size: usize,
    pub choices: *const i32,
    pub actions: *const f32,
    pub observations: *mut c_void,
    pub masks: *mut u8,
    pub rewards: *mut f32,
    pub terminated: *mut u8,
    pub truncated: *mut u8,
    pub succeeded: *mut u8,
}

#[repr(C)]
pub struct Error {
    message: [u8; 512],
}

impl Error {
    /// Writes the cause, and gives the status to return.
    pub fn fail(&mut self, cause: &str) -> i32 {
        let length = cause.len().min(self.message.len() - 1);
        self.message[..length].copy_from_slice(&cause.as_bytes()[..length]);
        self.message[length] = 0;
        1
    }
}
