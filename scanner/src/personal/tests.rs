//! In each case, «marks» enclose what must be hidden, and nothing else may be.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::restore::{Placeholder, Target, restore};
use crate::{Category, Finding, Level, Pause, Redactor, Scanner, Settings};

fn aggressive() -> Settings {
    Settings { categories: [(Category::Secret, false)].into(), ..Settings::at(Level::Aggressive) }
}

/// Redacts `text` in pieces of `size`, with a pause after each.
fn replaced(settings: Settings, text: &[u8], size: usize, mut with: impl FnMut(&Finding, &[u8]) -> Vec<u8>) -> Vec<u8> {
    let (mut redactor, mut out) = (Redactor::new(Arc::new(Scanner::new(settings))).allowing_binary(), Vec::new());
    let mut source = |finding: &Finding, value: &[u8]| Ok(String::from_utf8_lossy(&with(finding, value)).into_owned());
    for piece in text.chunks(size) {
        redactor.push(piece, &mut source, &mut out).unwrap();
        if size < text.len() {
            redactor.pause(Pause::Pipe, &mut source, &mut out).unwrap();
        }
    }
    redactor.finish(&mut source, &mut out).unwrap();
    out
}

fn marked(settings: Settings, text: &str, size: usize, only: Option<Category>) -> String {
    let mark = |finding: &Finding, value: &[u8]| match only {
        Some(category) if category != finding.category => format!("«{:?}»", finding.category).into_bytes(),
        _ => ["«".as_bytes(), value, "»".as_bytes()].concat(),
    };
    String::from_utf8(replaced(settings, text.as_bytes(), size, mark)).unwrap()
}

/// Checks each line of `cases`, whole and a byte at a time. `⏎` is a line break within a case.
fn check_with(settings: &Settings, category: Option<Category>, cases: &str) {
    let mut wrong = Vec::new();
    for case in cases.lines().map(|case| case.trim().replace('⏎', "\n")) {
        let text = case.replace(['«', '»'], "");
        let results = [usize::MAX, 1].map(|size| (size == 1, marked(settings.clone(), &text, size, category)));
        wrong.extend(
            results
                .into_iter()
                .find(|(_, result)| *result != case)
                .map(|(cut, result)| format!("{result:?} (cut: {cut})")),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn check(category: Category, cases: &str) {
    check_with(&aggressive(), Some(category), cases);
}

const ID_CARDS: &str = r#"身份证号«11010519491231002X»。
    «11010519491231002x»
    id=«110105 19491231 002X» ok
    号码«１１０１０５１９４９１２３１００２Ｘ»
    {"t": "\u53f7«11010519491231002X»"}
    身份证：«110105194912310021»
    «110105491231002»
    110105194912310021 990105194912310023 110105194902300020 0.110105194912310028"#;

const CARDS: &str = r#"«4111111111111111» «4111-1111-1111-1111» «4111 1111 1111 1111» 12/29
    amex «3782 822463 10005», «378282246310005».
    卡号«6222 0212 3456 7890 128»，«６２２２０２１２３４５６７８９０１２８»
    "line\n«5555555555554444»" pan%3D«5555555555554444»&x
    -«4111111111111111»
    3  «4111111111111111».0  7
    my card «4222222222222» or card_«4111111111111111».txt
    4222222222222 4111111111111112 0.4532015112830366 4532015112830366.25 x = -4532015112830366
    "order_id": 4532015112830366, blk_4532015112830366 4532015112830366u64
    00000010: 4111 1111 1111 1111 0a0b 1234  ....
    card_updated: 1700000000004"#;

const IBANS: &str = r#"«DE89370400440532013000», «GB82 WEST 1234 5698 7654 32» and «gb82west12345698765432».
    "iban:\n«FR14 2004 1010 0505 0001 3M02 606»" «NO93-8601-1117-947»
    DE89370400440532013001 DE8937040044053201300 xDE89370400440532013000 ZZ89370400440532013000"#;

const SSNS: &str = "«536-90-4399» or «536 90 4399», ssn=«536904399»
    social security number is «536904399»
    536904399 000-90-4399 536-00-4399 536-90-0000 666-90-4399 536-90.4399 1 536 90 4399 7 a-536-90-4399";

const PHONES: &str = r#"手机«13912345678»，«139-1234-5678»或«+86 139 1234 5678»
    «１３９１２３４５６７８» «139１２３４5678» «008613912345678» «010-62345678» «(0755) 2345678»
    «(415) 555-0132», «415-555-0132x12», «1-415-555-0132», «415.555.0132»
    «+44 20 7946 0958» or «+41 (0)44 668 18 00» or «+33 1 23 45 67 89» or «+14155550132»
    "phoneNumber": "«5550132»", tel«13912345678»
    Phone:⏎«0490 75 40 81»
    call me on «9472 7916»? «416 60 039» (office)
    «13912345678» «13912345679»
    2024-01-02 12:34:56 192.168.100.200 1700000000 1700000000123 17179869184 +0800 +2147483647
    size=13912345678 0.13912345678 1.2.3.4567890 call 12345678 978-3-16-148410-0
    phone: 2024-01-02"#;

const EMAILS: &str = r#"«ann.lee+news@shop.example.com». <«o'neil@mail.co.uk»> 邮箱«ann@163.com»谢谢
    '«ann@example.org»' "a\n«ann@example.org»" "\u003c«ann@example.org»" ?to=«ann%40example.org»&a
    «josé@münchen.de» «a@xn--d1acufc.xn--p1ai» email: «ann@studio.photography»
    git@github.com:a/b.git ssh://deploy@host.example.com icon@2x.png react@18.2.0 pkg@1.0.0-beta.rc
    getty@tty1.service obj@meta.data x@self.w.to(device) @app.route user@host aes128-gcm@openssh.com a@b."#;

const NAMES: &str = r#"Dr. «Kyle Kuefer»
    My name is «Åsa Laine». Dear «Ann», thanks
    Author: «Xiomara de la Cruz»
    {"first_name": "«xiomara»", "lastName": "«O'Neil»", "name": "«John Q. Public»"}
    Name: «Toshimi Arata»
    written by «Maria Rossi». «Peter Novak» said so
    联系人：«张伟»，我叫«欧阳娜娜»。客户«王小明»的电话 请转告«李向阳»先生
    {"name": "«王芳»"} 姓名：«买买提·艾力»
    John Smith
    name: Build Docs⏎first_name: String,⏎last_name = Column(String)⏎"name": "Hello World" 5 ms. Total
    user: User, owner: AccountId, "full_name": "rust-lang/rust", "first_name": "First Name"
    Copyright 2020 by John Smith
    客户端 用户任务 产品经理 项目经理 {"name": "高级"} 联系方式 张总 用户许可"#;

const ORGANISATIONS: &str = r#"from «Acme Widgets, Inc». and The «Hewlett-Packard Corporation» or «Müller & Sohn GmbH»
    I work for «Wolters Kluwer» now, "company": "«Initech»"
    甲方是«北京星河科技有限公司»，与«华为技术有限公司»和«星河（上海）贸易股份有限公司»签约
    他在«招商银行»和«北京协和医院»工作，代码«91350100M000100Y43»
    我们公司 这家银行 中国银行卡 很多大学 一家有限公司 91350100M000100Y44
    Rate Limited, The Company, Copyright 2020 Google Inc."#;

const ADDRESSES: &str = r#"at «221B Baker Street, London NW1 6XE» today
    «350 W 5th Ave., Suite 200, New York, NY 10118-0110». Then
    «12 Rue de la Paix» or «Via Roma 131» or «Hauptstraße 5, 10115 Berlin» or «P.O. Box 211»
    «Apt. 4B»⏎«San Jose, CA 95112»
    she lives at «172 Maneeži 75, Saareküla» now
    我住在«北京市朝阳区建国路88号3号楼2单元501室»，快递到«中关村大街１号»
    地址：«浙江省杭州市西湖区翠苑小区»
    2 Hard Drive, Test Suite 1, Via Proxy 2, address: 10.0.0.1, 12:30 Main Street
    地铁2号线 5月3号 这里3号 内存地址：0x10 IP地址是动态的"#;

#[test]
fn identity_cards_need_a_region_a_date_and_a_check_digit() {
    check(Category::IdCard, ID_CARDS);
}

#[test]
fn bank_cards_need_luhn_and_an_issuer_or_a_cue() {
    check(Category::BankCard, CARDS);
}

#[test]
fn ibans_need_their_countrys_length_and_the_checksum() {
    check(Category::Iban, IBANS);
}

#[test]
fn social_security_numbers_need_their_layout_or_a_cue() {
    check(Category::Ssn, SSNS);
}

#[test]
fn phone_numbers_are_told_from_dates_sizes_and_addresses() {
    check(Category::Phone, PHONES);
}

#[test]
fn email_addresses_are_told_from_versions_remotes_and_code() {
    check(Category::Email, EMAILS);
}

#[test]
fn names_need_context() {
    check(Category::Name, NAMES);
}

#[test]
fn loose_mode_finds_names_without_context() {
    let settings = Settings { name_strict: false, ..aggressive() };
    check_with(
        &settings,
        Some(Category::Name),
        "«John Smith»\n«张总»说，«王»先生，«李小龙»也在\nHello World 周期 马上",
    );
}

#[test]
fn organisations_need_a_legal_form_or_a_cue() {
    check(Category::Org, ORGANISATIONS);
}

#[test]
fn addresses_need_a_street_and_a_number() {
    check(Category::Address, ADDRESSES);
}

#[test]
fn levels_and_switches_choose_the_categories() {
    check_with(&Settings::at(Level::Minimal), None, "4111111111111111 ann@example.org");
    check_with(&Settings::at(Level::Balanced), None, "«4111111111111111» ann@example.org 13912345678");
    let categories = [(Category::BankCard, false), (Category::Phone, true)].into();
    check_with(&Settings { categories, ..Settings::default() }, None, "4111111111111111 ann@example.org «13912345678»");
}

#[test]
fn an_overlap_goes_to_the_higher_category() {
    let categories = |text: &str| -> Vec<_> {
        Scanner::new(aggressive())
            .find(text.as_bytes())
            .iter()
            .map(|finding| (finding.category, finding.span.len()))
            .collect()
    };
    assert_eq!(categories("13912345678@163.com"), [(Category::Phone, 19)]);
    assert_eq!(categories("电话 11010519491231002X"), [(Category::IdCard, 18)]);
    assert_eq!(categories("by Maria Rossi Holdings"), [(Category::Org, 20)]);
}

/// Texts made of pieces of the cases above, cut anywhere.
fn splices() -> impl Strategy<Value = Vec<u8>> {
    let all = [ID_CARDS, CARDS, IBANS, SSNS, PHONES, EMAILS, NAMES, ORGANISATIONS, ADDRESSES].join("\n");
    let all = all.replace(['«', '»'], "").into_bytes();
    let piece =
        (0..all.len(), 1..60usize).prop_map(move |(start, length)| all[start..all.len().min(start + length)].to_vec());
    prop::collection::vec(prop_oneof![9 => piece, 1 => prop::collection::vec(any::<u8>(), 0..4)], 0..8)
        .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_bytes_in_any_chunks_give_the_same_result(text in splices(), size in 1..20usize, name_strict: bool) {
        let run = |size| {
            let mark = |finding: &Finding, value: &[u8]| format!("«{}:{}»", finding.rule, String::from_utf8_lossy(value)).into_bytes();
            String::from_utf8_lossy(&replaced(Settings { name_strict, ..aggressive() }, &text, size, mark)).into_owned()
        };
        prop_assert_eq!(run(size), run(usize::MAX));
    }

    #[test]
    fn restoring_undoes_redacting(text in splices()) {
        let mut vault = Vec::new();
        let redacted = replaced(aggressive(), &text, usize::MAX, |finding, value| {
            vault.push(value.to_vec());
            format!("[{}_{}]", finding.category.label(), vault.len()).into_bytes()
        });
        let (restored, counts) = restore(&redacted, Target::Text, |placeholder| match placeholder {
            Placeholder::Numbered { number, .. } => vault.get(*number as usize - 1).cloned(),
            _ => None,
        });
        prop_assert_eq!(counts.restored + counts.withheld, vault.len());
        prop_assert!(counts.withheld > 0 || restored == text);
    }
}
