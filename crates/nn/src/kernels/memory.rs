//! Filling memory, walking through it, and hints that speed up random access to large tables.

/// Repeats the first `span` values through the rest. Each copy doubles what is there, since many short ones are slow.
#[inline]
pub fn repeat(values: &mut [f32], span: usize) {
    if let ([only], rest) = values.split_at_mut(span) {
        return rest.fill(*only);
    }
    let mut filled = span;
    while filled < values.len() {
        values.copy_within(..filled.min(values.len() - filled), filled);
        filled *= 2;
    }
}

/// `pointer + step`, hidden from the optimiser. It would otherwise unroll the loop around it and work out every
/// address ahead, which takes more registers than there are.
#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn advanced<T>(pointer: *const T, step: usize) -> *const T {
    let mut address = pointer.wrapping_add(step).addr();
    // SAFETY: there is no instruction.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags));
    }
    pointer.with_addr(address)
}

/// Starts to bring `value` into the cache, and does not wait for it.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(value: &T) {
    for offset in (0..size_of::<T>()).step_by(64) {
        let line = std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset);
        // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 processor has SSE.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch(line, std::arch::x86_64::_MM_HINT_T0);
        }
        // SAFETY: a prefetch reads nothing and cannot fault.
        #[cfg(target_arch = "aarch64")]
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
        }
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let _ = line;
    }
}

/// Moves `values` to room for `capacity` of them, which on Linux is asked to be in huge pages. Finding an address then
/// seldom misses the cache as well as the value does.
#[allow(unsafe_code)]
pub fn reserve_huge<T>(values: &mut Vec<T>, capacity: usize) {
    let mut moved = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        let start = moved.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(2 << 20);
        if let Some(len) = (capacity * size_of::<T>()).checked_sub(skipped) {
            // SAFETY: the range lies in the allocation, and this advice changes no content. A refusal is harmless.
            unsafe { libc::madvise(start.add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
        }
    }
    moved.append(values);
    *values = moved;
}
