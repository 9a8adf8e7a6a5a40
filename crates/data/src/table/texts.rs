//! A column of text, stored without one allocation to each cell.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::HashTable;

/// Each row holds the code of a label. Labels may repeat, unless an [`Interner`] supplied them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Texts {
    pub codes: Vec<u32>,
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    #[inline]
    pub(crate) fn label(&self, code: usize) -> &str {
        &self.text[if code == 0 { 0 } else { self.ends[code - 1] }..self.ends[code]]
    }

    pub(crate) fn labels(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.ends.len()).map(|code| self.label(code))
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> &str {
        self.label(self.codes[row] as usize)
    }

    /// A run of equal cells shares a label. Columns without runs are common, so the start of one is seldom looked for.
    #[inline]
    pub(crate) fn push(&mut self, cell: &str) {
        let code = match self.codes[..] {
            [.., before, last]
                if (before == last || self.codes.len().is_multiple_of(8)) && self.label(last as usize) == cell =>
            {
                last
            }
            _ => self.add_label(cell),
        };
        self.codes.push(code);
    }

    #[inline]
    pub(crate) fn add_label(&mut self, label: &str) -> u32 {
        self.text.push_str(label);
        self.ends.push(self.text.len());
        self.ends.len() as u32 - 1
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let labels = self.ends.len() as u32;
        let bytes = self.text.len();
        self.codes.extend(other.codes.iter().map(|code| code + labels));
        self.ends.extend(other.ends.iter().map(|end| end + bytes));
        self.text.push_str(&other.text);
    }

    /// Spreads one value for each label over the rows.
    pub(crate) fn spread<T: Copy>(&self, by_label: &[T]) -> Vec<T> {
        self.codes.iter().map(|&code| by_label[code as usize]).collect()
    }

    /// Every row's value, if `read` can read every label that is not empty.
    pub(crate) fn parsed<T: Copy>(&self, empty: T, read: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
        let by_label = self.labels().map(|label| if label.is_empty() { Some(empty) } else { read(label) });
        Some(self.spread(&by_label.collect::<Option<Vec<T>>>()?))
    }

    /// The first row whose label's code passes a test.
    pub(crate) fn first_row(&self, test: impl Fn(usize) -> bool) -> Option<usize> {
        self.codes.iter().position(|&code| test(code as usize))
    }

    /// Codes that are equal where the trimmed text is, and a bound on them.
    pub(crate) fn distinct_codes(&self) -> (Cow<'_, [u32]>, usize) {
        let mut interner = Interner::default();
        let mut distinct = Self::default();
        let recoded: Vec<u32> = self.labels().map(|label| interner.code(&mut distinct, label.trim())).collect();
        let count = distinct.ends.len();
        (if count == recoded.len() { Cow::Borrowed(&self.codes) } else { self.spread(&recoded).into() }, count)
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut texts = Self::default();
        cells.into_iter().for_each(|cell| texts.push(cell.as_ref()));
        texts
    }
}

/// An index of one column's labels, which keeps them distinct as the column grows.
#[derive(Default)]
pub(crate) struct Interner {
    codes: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

impl Interner {
    pub(crate) fn code(&mut self, texts: &mut Texts, label: &str) -> u32 {
        let hash = self.hasher.hash_one(label);
        if let Some(&code) = self.codes.find(hash, |&code| texts.label(code as usize) == label) {
            return code;
        }
        let code = texts.add_label(label);
        self.codes.insert_unique(hash, code, |&code| self.hasher.hash_one(texts.label(code as usize)));
        code
    }

    pub(crate) fn append(&mut self, texts: &mut Texts, other: &Texts) {
        let recoded: Vec<u32> = other.labels().map(|label| self.code(texts, label)).collect();
        texts.codes.extend(other.codes.iter().map(|&code| recoded[code as usize]));
    }
}
