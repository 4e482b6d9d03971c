//! A ship in a plane, which two thrusters must bring to rest at the origin:
//!
//! ```sh
//! cargo build --release
//! qflint train pendulum-ppo --set env.name=lib:target/release/libdocking.so
//! ```
#![allow(clippy::missing_safety_doc)] // qflint/env.h states what qflint promises of each pointer.

mod abi;

use abi::{Batch, Error, Spaces};
use std::os::raw::c_char;
use std::slice::{from_raw_parts, from_raw_parts_mut};

const TIME_LIMIT: u32 = 50;

#[derive(Clone, Default)]
pub struct Ship {
    position: [f32; 2],
    velocity: [f32; 2],
    steps: u32,
}

impl Ship {
    fn new(seed: u64) -> Self {
        let within_two = |bits: u64| f32::from(bits as u16) / 16_384.0 - 2.0;
        Ship {
            position: [within_two(seed), within_two(seed >> 16)],
            ..Ship::default()
        }
    }

    /// Gives the reward.
    fn fly(&mut self, thrust: [f32; 2]) -> f32 {
        for (axis, push) in thrust.into_iter().enumerate() {
            self.velocity[axis] = 0.9 * self.velocity[axis] + 0.2 * push;
            self.position[axis] += 0.1 * self.velocity[axis];
        }
        self.steps += 1;
        -self.position[0].hypot(self.position[1])
    }

    fn observation(&self) -> [f32; 4] {
        let ([x, y], [dx, dy]) = (self.position, self.velocity);
        [x, y, dx, dy]
    }
}

#[no_mangle]
pub extern "C" fn qflint_env_version() -> i32 {
    abi::VERSION
}

#[no_mangle]
pub unsafe extern "C" fn qflint_env_describe(
    options: *const c_char,
    spaces: &mut Spaces,
    error: &mut Error,
) -> i32 {
    if *options != 0 {
        return error.fail("docking has no options");
    }
    spaces.observation = "shape = [4]\0".as_ptr().cast();
    spaces.action = "low = [-1, -1]\nhigh = [1, 1]\0".as_ptr().cast();
    0
}

#[no_mangle]
pub unsafe extern "C" fn qflint_env_create(
    _options: *const c_char,
    size: usize,
    ships: *mut *mut Vec<Ship>,
    _error: &mut Error,
) -> i32 {
    *ships = Box::into_raw(Box::new(vec![Ship::default(); size]));
    0
}

#[no_mangle]
pub unsafe extern "C" fn qflint_env_destroy(ships: *mut Vec<Ship>) {
    drop(Box::from_raw(ships));
}

#[no_mangle]
pub unsafe extern "C" fn qflint_env_reset(
    ships: &mut Vec<Ship>,
    batch: &Batch,
    index: usize,
    seed: u64,
    _error: &mut Error,
) -> i32 {
    ships[index] = Ship::new(seed);
    from_raw_parts_mut(batch.observations.cast(), batch.size)[index] = ships[index].observation();
    0
}

#[no_mangle]
pub unsafe extern "C" fn qflint_env_step(
    ships: &mut Vec<Ship>,
    batch: &Batch,
    _error: &mut Error,
) -> i32 {
    let thrusts: &[[f32; 2]] = from_raw_parts(batch.actions.cast(), batch.size);
    let observations = from_raw_parts_mut(batch.observations.cast(), batch.size);
    let rewards = from_raw_parts_mut(batch.rewards, batch.size);
    let truncated = from_raw_parts_mut(batch.truncated, batch.size);
    for (i, ship) in ships.iter_mut().enumerate() {
        rewards[i] = ship.fly(thrusts[i]);
        observations[i] = ship.observation();
        truncated[i] = u8::from(ship.steps == TIME_LIMIT);
    }
    0
}
