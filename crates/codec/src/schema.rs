//! The macros that schemas are written in.

/// Stores a struct as a record: `record!(Type { field: "name", … })`.
///
/// Fields that are not stored follow, each with its value on loading: `unstored { field: value }`. Generic parameters
/// come first, in brackets.
#[macro_export]
macro_rules! record {
    (
        [$($generics:tt)*] $type:ty { $($field:ident: $name:literal),* $(,)? }
        $(unstored { $($other:ident: $value:expr),* $(,)? })?
    ) => {
        impl<$($generics)*> $crate::Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                let Self { $($field,)* $($($other: _,)*)? } = self;
                $crate::write_fields!(out, $($field: $name),*);
            }

            fn read(input: &mut &[u8]) -> $crate::Result<Self> {
                $crate::read_fields!(input, $($field: $name),*);
                Ok(Self { $($field,)* $($($other: $value,)*)? })
            }
        }
    };
    ($type:ty { $($fields:tt)* } $($unstored:tt)*) => {
        $crate::record!([] $type { $($fields)* } $($unstored)*);
    };
}

/// Writes a record of the variables named, which are references.
#[macro_export]
macro_rules! write_fields {
    ($out:ident, $($field:ident: $name:literal),* $(,)?) => {
        $crate::wire::write_record([$($name),*].len(), $out);
        $($crate::wire::write_field($name, $field, $out);)*
    };
}

/// Reads a record into new variables.
#[macro_export]
macro_rules! read_fields {
    ($input:ident, $($field:ident: $name:literal),* $(,)?) => {
        $(let mut $field = None;)*
        for _ in 0..$crate::wire::read_record($input)? {
            match $crate::wire::read_name($input)? {
                $(name if name == $name.as_bytes() => $field = Some($crate::wire::read_field($name, $input)?),)*
                name => return Err($crate::wire::unknown(name)),
            }
        }
        $(let $field = $field.ok_or_else(|| $crate::wire::absent($name))?;)*
    };
}

/// Stores an enum by the name of its variant: `choice!(Type { "a" => A, "b" => B(value), "c" => C { field: "name" } })`.
#[macro_export]
macro_rules! choice {
    ($type:ty { $($name:literal => $variant:ident $(($value:ident))? $({ $($field:ident: $key:literal),* })?),* $(,)? }) => {
        impl $crate::Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $(($value))? $({ $($field),* })? => {
                        $crate::choice!(@write out, $name $(($value))? $({ $($field: $key),* })?);
                    })*
                }
            }

            fn read(input: &mut &[u8]) -> $crate::Result<Self> {
                match $crate::wire::read_variant(input)? {
                    $(name if name == $name.as_bytes() => {
                        $(let $value = $crate::wire::read_field($name, input)?;)?
                        $($crate::read_fields!(input, $($field: $key),*);)?
                        Ok(Self::$variant $(($value))? $({ $($field),* })?)
                    })*
                    name => Err($crate::wire::unknown(name)),
                }
            }
        }
    };
    (@write $out:ident, $name:literal) => {
        $crate::wire::write_text($name, $out)
    };
    (@write $out:ident, $name:literal ($value:ident)) => {
        $crate::write_fields!($out, $value: $name)
    };
    (@write $out:ident, $name:literal { $($field:ident: $key:literal),* }) => {
        $crate::wire::write_record(1, $out);
        $crate::wire::write_text($name, $out);
        $crate::write_fields!($out, $($field: $key),*)
    };
}

/// Stores settings as serde names them. Users write those names, so they are fixed already.
#[macro_export]
macro_rules! by_serde {
    ($($type:ty),*) => {$(
        impl $crate::Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $crate::wire::write_serde(self, out);
            }

            fn read(input: &mut &[u8]) -> $crate::Result<Self> {
                $crate::wire::read_serde(input)
            }
        }
    )*};
}

/// Stores a struct of one unnamed field as that field.
#[macro_export]
macro_rules! wrapper {
    ($($type:ty),*) => {$(
        impl $crate::Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $crate::Stored::write(&self.0, out);
            }

            fn read(input: &mut &[u8]) -> $crate::Result<Self> {
                $crate::Stored::read(input).map(Self)
            }
        }
    )*};
}
