//! Which rules hold in which periods. It is worked out once for all the series of a panel.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use calendrical_calculations::chinese_based::{Chinese, YearBounds};
use calendrical_calculations::islamic::{ISLAMIC_EPOCH_FRIDAY, fixed_from_tabular_islamic, tabular_year_from_fixed};
use calendrical_calculations::rata_die::RataDie;
use calendrical_calculations::{gregorian, julian};
use foretide_data::holidays::Holidays;

use super::periods::{Length, Periods};
use super::rules::{Feast, LAST, Rule, weekday};

const EPOCH: RataDie = gregorian::fixed_from_gregorian(1970, 1, 1);
/// No rule holds outside the years 1800 to 2300.
const DAYS: Range<i64> = -62_091..120_895;
const PERIODS_IN_A_BLOCK: i64 = 256;
/// The days around an nth weekday or a holiday that have rules of their own, and those before a month's end.
const NEIGHBOURS: RangeInclusive<i64> = -1..=1;
const MONTH_END: RangeInclusive<i64> = -2..=0;
const THURSDAY: i64 = 3;
const FRIDAY: i64 = 4;

/// The numbers of the rules that hold in each period.
type Block = Vec<Box<[u16]>>;

pub(super) struct Almanac {
    pub(super) periods: Periods,
    /// The names of the holidays on each day.
    holidays: BTreeMap<i64, Vec<String>>,
    /// In order. A rule's place is its number.
    rules: OnceLock<Vec<Rule>>,
    blocks: RwLock<BTreeMap<i64, Arc<Block>>>,
}

/// For each rule, its place in a list of some of them, from 1, or else 0.
pub(super) struct Places(Vec<u16>);

impl Places {
    /// The places, from 0, of those of some rules that are in the list.
    pub(super) fn among(&self, numbers: &[u16]) -> impl Iterator<Item = usize> {
        numbers.iter().filter_map(|&number| usize::from(self.0[usize::from(number)]).checked_sub(1))
    }
}

/// A day's year, month and day of the month.
fn date(day: i64) -> [i64; 3] {
    let (year, month, day) = gregorian::gregorian_from_fixed(EPOCH + day).unwrap_or_default();
    [year.into(), month.into(), day.into()]
}

fn days_left_in_month(day: i64) -> i64 {
    let [year, month, _] = date(day);
    let next = gregorian::fixed_from_gregorian((year + month / 12) as i32, (month % 12 + 1) as u8, 1);
    next - EPOCH - day - 1
}

/// Which of its weekday a day is in its month. A fourth may also be the last.
fn nths(day: i64) -> impl Iterator<Item = i64> {
    let nth = Some((date(day)[2] + 6) / 7).filter(|&nth| nth < LAST);
    nth.into_iter().chain((days_left_in_month(day) < 7).then_some(LAST))
}

/// The moving feasts of some years, with their days. The Islamic ones are reckoned, and may be proclaimed a day apart.
fn feasts(years: RangeInclusive<i32>) -> Vec<(Feast, i64)> {
    let mut feasts = Vec::new();
    for year in years.clone() {
        let november = gregorian::fixed_from_gregorian(year, 11, 22);
        feasts.extend([
            (Feast::Easter, gregorian::easter(year)),
            (Feast::OrthodoxEaster, julian::easter(year)),
            (Feast::Thanksgiving, november + (THURSDAY - weekday(november - EPOCH)).rem_euclid(7)),
            (Feast::LunarNewYear, YearBounds::compute::<Chinese>(november).new_year),
        ]);
    }
    let islamic = |year: i32| tabular_year_from_fixed(gregorian::day_before_year(year), ISLAMIC_EPOCH_FRIDAY);
    for year in islamic(*years.start())..=islamic(*years.end() + 1) {
        let day = |month: u8, day: u8| fixed_from_tabular_islamic(year, month, day, ISLAMIC_EPOCH_FRIDAY);
        feasts.extend([(Feast::EidAlFitr, day(10, 1)), (Feast::EidAlAdha, day(12, 10))]);
    }
    feasts.into_iter().map(|(feast, day)| (feast, day - EPOCH)).collect()
}

/// The rules of the month that holds a day. A feast that stays near one month matters only by which it falls in.
fn rules_of_month(day: i64, feasts: &[(Feast, i64)]) -> Vec<Rule> {
    let [year, month, _] = date(day);
    let mut rules = vec![Rule::Month { month }];
    for &(feast, day) in feasts {
        let [feast_year, feast_month, _] = date(day);
        let months_after = 12 * (year - feast_year) + month - feast_month;
        let month = match feast {
            Feast::Easter | Feast::LunarNewYear => feast_month,
            Feast::EidAlFitr | Feast::EidAlAdha => 0,
            Feast::OrthodoxEaster | Feast::Thanksgiving => continue,
        };
        rules.extend(NEIGHBOURS.contains(&months_after).then_some(Rule::FeastMonth { feast, month, months_after }));
    }
    rules
}

impl Almanac {
    /// `None` if the periods are too long, or have no dates.
    pub(super) fn new(periods: &Periods, by_name: Holidays) -> Option<Self> {
        let mut holidays = BTreeMap::<i64, Vec<String>>::new();
        for (name, days) in by_name {
            days.into_iter().for_each(|day| holidays.entry(day).or_default().push(name.clone()));
        }
        let (rules, blocks) = Default::default();
        let has_rules = !matches!(periods.length, Length::Long | Length::Untimed);
        has_rules.then(|| Self { periods: periods.clone(), holidays, rules, blocks })
    }

    pub(super) fn is_monthly(&self) -> bool {
        self.periods.length == Length::Month
    }

    pub(super) fn rules(&self) -> &[Rule] {
        self.rules.get_or_init(|| {
            let mut rules = if self.is_monthly() { Self::monthly_rules() } else { self.daily_rules() };
            rules.sort_unstable();
            rules.dedup();
            rules
        })
    }

    fn monthly_rules() -> Vec<Rule> {
        let mut rules = Vec::from_iter((1..=12).map(|month| Rule::Month { month }));
        for (feast, month) in Feast::ALL.into_iter().flat_map(|feast| (0..=4).map(move |month| (feast, month))) {
            rules.extend(NEIGHBOURS.map(|months_after| Rule::FeastMonth { feast, month, months_after }));
        }
        rules
    }

    fn daily_rules(&self) -> Vec<Rule> {
        let mut rules = Vec::from([false, true].map(|is_last| Rule::Workday { is_last }));
        rules.extend(MONTH_END.map(|offset| Rule::MonthEnd { offset }));
        for day in 1..=31 {
            rules.push(Rule::DayOfMonth { day });
            rules.extend((1..=12).map(|month| Rule::Date { month, day }));
        }
        for (nth, weekday) in (1..=LAST).flat_map(|nth| (0..7).map(move |weekday| (nth, weekday))) {
            rules.push(Rule::WeekdayOfMonth { nth, weekday });
            for month in 1..=12 {
                rules.extend(NEIGHBOURS.map(|offset| Rule::WeekdayOfYear { month, nth, weekday, offset }));
            }
        }
        for feast in Feast::ALL {
            rules.extend(feast.reach().map(|offset| Rule::Feast { feast, offset }));
        }
        for name in self.holidays.values().flatten() {
            rules.extend(NEIGHBOURS.map(|offset| Rule::Holiday { name: name.clone(), offset }));
            rules.push(Rule::AnyHoliday);
        }
        rules
    }

    pub(super) fn number(&self, rule: &Rule) -> Option<usize> {
        self.rules().binary_search(rule).ok()
    }

    pub(super) fn places(&self, numbers: impl Iterator<Item = Option<usize>>) -> Places {
        let mut places = vec![0; self.rules().len()];
        numbers
            .zip(1..=u16::MAX)
            .for_each(|(number, place)| number.into_iter().for_each(|number| places[number] = place));
        Places(places)
    }

    fn rules_of_day(&self, day: i64, feasts: &[(Feast, i64)]) -> Vec<Rule> {
        let [_, month, of_month] = date(day);
        let left = days_left_in_month(day);
        let mut rules = vec![Rule::DayOfMonth { day: of_month }, Rule::Date { month, day: of_month }];
        rules.extend(MONTH_END.contains(&-left).then_some(Rule::MonthEnd { offset: -left }));
        for (is_last, others, nearest) in [(false, of_month - 1, 0), (true, left, FRIDAY)] {
            // The month may begin or end with a weekend.
            let is_outermost = weekday(day) <= FRIDAY && (others == 0 || (weekday(day) == nearest && others <= 2));
            rules.extend(is_outermost.then_some(Rule::Workday { is_last }));
        }
        // A week holds every weekday, so it is told by its dates alone.
        let is_day = self.periods.are_days();
        rules.extend(nths(day).filter(|_| is_day).map(|nth| Rule::WeekdayOfMonth { nth, weekday: weekday(day) }));
        for offset in NEIGHBOURS.filter(|&offset| is_day || offset == 0) {
            let [_, month, _] = date(day - offset);
            let weekday = weekday(day - offset);
            let nths = nths(day - offset).filter(|_| is_day);
            rules.extend(nths.map(|nth| Rule::WeekdayOfYear { month, nth, weekday, offset }));
            let names = self.holidays.get(&(day - offset)).into_iter().flatten();
            rules.extend(names.map(|name| Rule::Holiday { name: name.clone(), offset }));
        }
        rules.extend(self.holidays.contains_key(&day).then_some(Rule::AnyHoliday));
        let near = feasts.iter().filter(|(feast, date)| feast.reach().contains(&(day - date)));
        rules.extend(near.map(|&(feast, date)| Rule::Feast { feast, offset: day - date }));
        rules
    }

    fn work_out(&self, block: i64) -> Block {
        let periods = block * PERIODS_IN_A_BLOCK..(block + 1) * PERIODS_IN_A_BLOCK;
        let days = |period: i64| self.periods.days(period).take(7).filter(|day| DAYS.contains(day));
        let year = |period: i64| date(self.periods.days(period).start.clamp(DAYS.start, DAYS.end))[0] as i32;
        let feasts = feasts(year(periods.start)..=year(periods.end) + 1);
        let rules =
            |day: i64| if self.is_monthly() { rules_of_month(day, &feasts) } else { self.rules_of_day(day, &feasts) };
        let numbers = |period: i64| {
            let mut numbers = Vec::<u16>::from_iter(
                days(period).flat_map(rules).filter_map(|rule| self.number(&rule)?.try_into().ok()),
            );
            numbers.sort_unstable();
            numbers.dedup();
            numbers.into()
        };
        periods.map(numbers).collect()
    }

    fn block(&self, block: i64) -> Arc<Block> {
        let known = self.blocks.read().unwrap_or_else(PoisonError::into_inner).get(&block).cloned();
        known.unwrap_or_else(|| {
            let mut blocks = self.blocks.write().unwrap_or_else(PoisonError::into_inner);
            blocks.entry(block).or_insert_with(|| self.work_out(block).into()).clone()
        })
    }

    /// Hands `visit` the place of each of some periods among them, and the numbers of the rules that hold in it.
    pub(super) fn visit(&self, periods: Range<i64>, mut visit: impl FnMut(usize, &[u16])) {
        let mut period = periods.start;
        while period < periods.end {
            let block = self.block(period.div_euclid(PERIODS_IN_A_BLOCK));
            let rest = &block[period.rem_euclid(PERIODS_IN_A_BLOCK) as usize..];
            for numbers in rest.iter().take((periods.end - period) as usize) {
                visit((period - periods.start) as usize, numbers);
                period += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use foretide_data::{Format, Panel, Reading, Table};

    use super::*;

    fn names(date: jiff::civil::Date) -> Vec<String> {
        let table = Table::from_bytes(b"ds,y\n2024-01-01,1\n2024-01-02,1\n2024-01-03,1\n", Format::Csv).unwrap();
        let panel = Panel::from_table(&table, None, &Reading::default(), &mut Vec::new()).unwrap();
        let almanac = Almanac::new(&Periods::of(&panel.layout.calendar), Holidays::new()).unwrap();
        let step = panel.series[0].start + i64::from((date - jiff::civil::date(2024, 1, 1)).get_days());
        let mut names = Vec::new();
        almanac.visit(step..step + 1, |_, numbers| {
            names.extend(numbers.iter().map(|&number| almanac.rules()[usize::from(number)].to_string()));
        });
        names
    }

    #[test]
    fn rules_hold_on_the_days_that_published_calendars_give() {
        for (year, month, day, name) in [
            (2024, 3, 31, "Easter"),
            (2024, 5, 5, "Orthodox Easter"),
            (2025, 4, 18, "2 days before Easter"),
            (2019, 11, 29, "the day after US Thanksgiving"),
            (2019, 12, 2, "4 days after US Thanksgiving"),
            (2023, 1, 22, "Lunar New Year"),
            (2024, 4, 10, "Eid al-Fitr"),
            (2024, 2, 29, "the last day of each month"),
            (2024, 5, 27, "the last Monday of May"),
            (2024, 8, 30, "the last workday of each month"),
            (2024, 9, 2, "the first workday of each month"),
            (1969, 12, 25, "25 December"),
        ] {
            let names = names(jiff::civil::date(year, month, day));
            assert!(names.iter().any(|other| other == name), "{name} is not among {names:?}");
        }
    }
}
