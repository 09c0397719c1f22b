//! The words that say what stands next to them. A Chinese cue is a pair of characters.

use super::lexicon::{Lexicon, Roles};

/// Says that a number is a phone number.
pub(super) const PHONE: Roles = 1;
/// Says so only of a number that is written like one.
pub(super) const CALL: Roles = 1 << 1;
pub(super) const CARD: Roles = 1 << 2;
pub(super) const SSN: Roles = 1 << 3;
pub(super) const IDENTITY: Roles = 1 << 4;
pub(super) const MAIL: Roles = 1 << 5;
/// Says that a number is a measurement or a machine's identifier.
pub(super) const QUANTITY: Roles = 1 << 6;
/// May stand between a cue and its value.
pub(super) const FILLER: Roles = 1 << 7;
/// Whatever follows is a name.
pub(super) const TITLE: Roles = 1 << 8;
/// A kind of person.
pub(super) const PERSON: Roles = 1 << 9;
/// A name often follows.
pub(super) const INTRODUCES: Roles = 1 << 10;
/// A name often comes before.
pub(super) const ACTS: Roles = 1 << 11;
/// Before "name", says that it is a person's.
pub(super) const NAME_KIND: Roles = 1 << 12;
/// Often the first word of a name.
pub(super) const GIVEN: Roles = 1 << 13;
/// No part of a name, even with a capital.
pub(super) const COMMON: Roles = 1 << 14;
/// A lower-case word inside a name or an address.
pub(super) const PARTICLE: Roles = 1 << 15;
/// Ends an organisation's name.
pub(super) const FIRM: Roles = 1 << 16;
pub(super) const EMPLOYER: Roles = 1 << 17;
/// Ends a street's name.
pub(super) const STREET: Roles = 1 << 18;
/// Begins a street's name.
pub(super) const WAY: Roles = 1 << 19;
/// A part of a building.
pub(super) const UNIT: Roles = 1 << 20;
/// An address follows.
pub(super) const POSTAL: Roles = 1 << 21;
/// A postal abbreviation of the United States.
pub(super) const STATE: Roles = 1 << 22;
/// A top-level domain of three or more letters.
pub(super) const DOMAIN: Roles = 1 << 23;

pub(super) static WORDS: Lexicon<8192> = Lexicon::new(&[
    (
        PHONE,
        "phone phones telephone tel mobile cellphone fax whatsapp msisdn hotline landline phonenumber phoneno telefon
         telefono teléfono telefone téléphone celular móvil 电话 手机 座机 传真 热线 致电 拨打 電話 手機 系方",
    ),
    (
        CALL,
        "call calls called calling cell dial ring reach reached text texted sms message messages contact number
         answering answer office desk home mob voicemail 联系 号码 回电",
    ),
    (
        CARD,
        "card cards cc ccn pan creditcard cardnumber cardno visa mastercard amex maestro unionpay jcb diners debit
         credit 卡号 行卡 用卡 记卡 蓄卡 银联 账号 帐号 账户 卡號",
    ),
    (SSN, "ssn ssns social itin taxpayer"),
    (IDENTITY, "idcard identity sfz 身份 份证 证件 证号 份證"),
    (MAIL, "email emails mail mailto contact from to cc bcc 邮箱 邮件"),
    (
        QUANTITY,
        "id ids uid uuid guid pid seed size bytes length len offset time timestamp ts ns nanos micros ms millis
         mtime ctime duration elapsed count total sum hash checksum crc inode nonce seq sequence serial order trace span
         block blk job run runs build version max min limit memory mem rss cycles instructions imei isbn const 订单 单号 流水",
    ),
    (FILLER, "is was no nr num number numbers my me us at on the security"),
    (TITLE, "mr mrs ms mx dr prof professor sir dame madam herr frau mme mlle monsieur madame señor señora sra srta"),
    (
        PERSON,
        "author authors maintainer customer client patient employee applicant candidate student teacher doctor physician
         nurse contact owner holder cardholder beneficiary recipient sender passenger guest tenant manager assignee reviewer
         reporter signer signed attn attention person member spouse wife husband son daughter kid child mother father
         brother sister friend colleague boss founder founders ceo director producer president user",
    ),
    (
        INTRODUCES,
        "by with to from for and or of cc dear hi hello hey thanks regards sincerely cheers am m named called call ask
         tell told meet met email contact said says miss is was under add",
    ),
    (ACTS, "says said wrote writes asked told replied explained lives lived works who has had is was will from and"),
    (NAME_KIND, "first last full given family middle maiden sur fore legal real birth my his her your"),
    (GIVEN, include_str!("given_names.txt")),
    (
        GIVEN | COMMON,
        "will may mark max bill grace rose april june ada ruby julia jack frank pat sue dean grant chase hunter amber
         crystal jasmine guy ray rob art dawn joy hope faith victor pascal august he ma sun song long lin tan pan han",
    ),
    (COMMON, include_str!("common_words.txt")),
    (PARTICLE, "de del della dei di da das dos do du des la le les van von der den ten ter af al el bin binti ibn y"),
    (
        FIRM,
        "inc incorporated llc llp ltd limited corp corporation plc gmbh ag sarl srl pty pte oyj co holdings university
         hospital clinic college pharmaceuticals associates airlines insurance consulting laboratories technologies
         industries ventures partners bancorp",
    ),
    (EMPLOYER, "company employer organization organisation firm business"),
    (
        STREET,
        "street st str avenue ave road rd boulevard blvd lane ln drive dr court ct place pl terrace way square sq parkway
         pkwy highway hwy circle crescent close trail plaza alley gardens grove mews turnpike quay straße strasse",
    ),
    (WAY, "rue avenue avenida av boulevard via viale vicolo piazza corso calle carrer paseo rua travessa chemin allée ul ulica jalan"),
    (UNIT, "apt apartment suite ste unit flat floor fl room building bldg"),
    (POSTAL, "address addresses addr street residence lives live living resides located ship shipped deliver delivered"),
    (
        STATE,
        "al ak az ar ca co ct de dc fl ga hi id il in ia ks ky la me md ma mi mn ms mo mt ne nv nh nj nm ny nc nd oh ok or
         pa pr ri sc sd tn tx ut vt va wa wv wi wy aa ae ap",
    ),
    (
        DOMAIN,
        "com net org edu gov mil int info biz name pro mobi aero asia coop museum travel jobs cat tel app dev xyz top site
         online shop store tech cloud email mail club vip live life world space website blog news link work ltd group
         company agency digital media studio design solutions systems services network global team zone one art law health
         care bank finance capital consulting academy school church social expert ninja rocks guru fun icu wang xin ren
         berlin london nyc paris tokyo swiss scot wales eus engineering software codes energy family page wiki city
         google microsoft amazon apple example test invalid local localdomain internal corp lan intranet",
    ),
]);
