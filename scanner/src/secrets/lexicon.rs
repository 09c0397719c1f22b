//! The words that names are made of, and what each says about a value.

use crate::bytes::{self, ALNUM, DIGIT};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Password,
    /// Means a password after a [`Role::Qualifier`], and often something else alone.
    Pass,
    Secret,
    /// Means a secret after a [`Role::Qualifier`], and mostly something else alone.
    Key,
    Qualifier,
    Vendor,
    /// Makes the key or token after it harmless.
    Public,
    /// At the end of a name, says that the value is something about a secret, or no secret at all.
    Label,
    /// Changes nothing at the end of a name.
    Filler,
    /// Marks a value in documentation.
    StandIn,
    Unknown,
}

const WORDS: [(Role, &str); 10] = [
    (
        Role::Password,
        "password passwd passphrase passcode passwort pswd pword passw requirepass masterauth storepass keypass \
         rootpw bindpw sshpass securestring contrasena senha wachtwoord",
    ),
    (Role::Pass, "pass pwd pw psw"),
    (
        Role::Secret,
        "secret token apikey credential credentials creds cred auth authorization authentication bearer psk \
         accesskey secretkey privatekey privkey appkey authkey apikeys",
    ),
    (
        Role::Key,
        "key keys tokens secrets passwords salt pepper cookie session sessionid jsessionid phpsessid sessid sid sig \
         hmac pat jwt oauth sk ak basic license licence mnemonic otp totp",
    ),
    (
        Role::Qualifier,
        "api access private priv app application client master admin account signing sign encryption encrypt \
         decryption crypto cipher aes subscription service shared preshared consumer write ingest ingestion deploy \
         db database smtp mail email user root mysql pg postgres redis mongo ftp proxy ldap login server storage \
         webhook integration developer personal security rest sdk bot refresh management insert routing wifi wpa \
         rabbitmq keystore truststore sudo ssh become activation registration recovery unseal",
    ),
    (
        Role::Vendor,
        "abuseipdb accuweather adafruit adobe agora airbrake airtable aiven akamai algolia alibaba alipay aliyun \
         amplitude anthropic apify apollo appcenter artifactory asana assemblyai atlassian aws azure baidu \
         baremetrics beamer bitbucket bitfinex bitly bittrex binance braintree brevo browserstack bugsnag buildkite \
         calendly cerebras circleci clarifai clearbit clickup clockify cloudflare cloudinary cloudsmith codacy \
         codecov cohere coinbase confluent contentful coveralls crowdin dashscope databricks datadog deepgram \
         deepl deepseek dingtalk discord disqus dockerhub doppler droneci dropbox dynatrace elevenlabs etherscan \
         etsy eventbrite facebook fastly feishu figma finicity finnhub firebase flickr foursquare freshbooks \
         freshdesk gemini giphy gitter gocardless grafana groq helpscout heroku hetzner honeycomb huawei hubspot \
         huggingface imagekit infura instagram intercom ipinfo ipstack jenkins jfrog jira jumpcloud klaviyo kraken \
         kucoin lark launchdarkly linkedin linode lob loggly lokalise looker mailchimp mailgun mailjet mandrill \
         mapbox mattermost messagebird mistral mixpanel moonshot netlify newrelic nexmo ngrok nytimes okta \
         onelogin onesignal openai openweather openweathermap opsgenie pagerduty pastebin paypal pendo pinecone \
         pingdom pipedrive pivotal plaid plivo postmark pubnub pusher qiniu rapidapi razorpay recaptcha rollbar \
         salesforce saucelabs sendbird sendgrid sendinblue sentry serpapi shodan shopify smartsheet snyk sonar \
         sonarcloud sonarqube sparkpost splunk spotify squarespace statuspage strava stripe sumologic supabase \
         telegram telnyx tencent todoist togetherai travis trello twilio twitch twitter typeform unsplash upstash \
         uptimerobot vercel virustotal vonage vultr wakatime wandb wechat weixin yandex yelp youtube zendesk \
         zerotier zhipu zoho",
    ),
    (
        Role::Public,
        "public pub publishable foreign sort cache partition idempotency page next continuation pagination sync \
         csrf xsrf cursor row object bucket map lookup index site gpg pgp host cancellation resume verifying \
         dedup unique translation registry has is",
    ),
    (
        Role::Label,
        "id ids uuid guid name names file filename path dir directory folder url uri endpoint type kind hash sha \
         md digest checksum integrity commit rev revision etag fingerprint thumbprint version length len size count \
         address addr arn alias ref label trace span request nonce iv pubkey publickey cert certificate prompt hint \
         field pattern regex format policy error message msg title description placeholder text header param method \
         mode algorithm alg scheme timeout ttl expiry expires expiration date time at prefix suffix selector class \
         helper command cmd provider store enabled required region domain tag image signature ciphertext plaintext \
         tx txn username sum sock socket",
    ),
    (
        Role::Filler,
        "value val str string data base b hex raw plain encoded prod production dev development test staging stage \
         live sandbox local old new default current primary secondary confirm confirmation again v is was here \
         the my your for to of env",
    ),
    (
        Role::StandIn,
        "example sample dummy fake mock redacted masked hidden removed changeme changeit change replace replaceme \
         enter paste todo fixme tbd xxx foo foobar invalid wrong some",
    ),
];

const SLOTS: usize = 2048;

/// An open-addressed table of each word's hash, with its place in [`WORDS`] in the low byte.
static TABLE: [u64; SLOTS] = {
    let (mut table, mut list) = ([0; SLOTS], 0);
    while list < WORDS.len() {
        let mut rest = WORDS[list].1.as_bytes();
        while !rest.is_empty() {
            let mut length = 0;
            while length < rest.len() && rest[length] != b' ' {
                length += 1;
            }
            let hash = hash(rest.split_at(length).0);
            let mut slot = (hash >> 53) as usize;
            while table[slot] != 0 {
                slot = (slot + 1) % SLOTS;
            }
            table[slot] = hash | list as u64;
            rest = rest.split_at(if length < rest.len() { length + 1 } else { length }).1;
        }
        list += 1;
    }
    table
};

const fn hash(word: &[u8]) -> u64 {
    let (mut hash, mut index) = (0u64, 0);
    while index < word.len() {
        hash = hash.rotate_left(7) ^ (word[index] | 0x20) as u64;
        index += 1;
    }
    hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) & !0xff
}

/// The first role listed for `word`, whatever its case.
fn listed(word: &[u8]) -> Role {
    let hash = hash(word);
    let mut slot = (hash >> 53) as usize;
    while TABLE[slot] != 0 {
        if TABLE[slot] & !0xff == hash {
            return WORDS[(TABLE[slot] & 0xff) as usize].0;
        }
        slot = (slot + 1) % SLOTS;
    }
    Role::Unknown
}

/// The role of a word, which may be two run together, as in `PGPASSWORD`.
pub(crate) fn role(word: &[u8]) -> Role {
    let role = listed(word);
    if role != Role::Unknown || word.len() < 5 {
        return role;
    }
    let stem = |ending: &str| bytes::ends(word, ending).then(|| listed(&word[..word.len() - ending.len()]));
    let is_qualified = |ending| matches!(stem(ending), Some(Role::Qualifier | Role::Vendor | Role::Secret | Role::Key));
    match word[word.len() - 1] | 0x20 {
        b'd' if stem("password").or(stem("passwd")).is_some() || is_qualified("pwd") => Role::Password,
        b's' if is_qualified("pass") => Role::Password,
        b'n' if stem("token") == Some(Role::Public) => Role::Label,
        b'n' if stem("token").is_some() => Role::Secret,
        b't' if stem("secret").is_some() => Role::Secret,
        b'y' if stem("apikey").or(stem("secretkey")).or(stem("accesskey")).is_some() || is_qualified("key") => {
            Role::Secret
        }
        _ => Role::Unknown,
    }
}

/// The words of `text`, last first, each with where it starts. Digits and changes of case divide words too.
pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut end = text.len();
    std::iter::from_fn(move || {
        end = text[..end].iter().rposition(u8::is_ascii_alphabetic)? + 1;
        let is_lower = text[end - 1].is_ascii_lowercase();
        let same_case = |byte: &&u8| if is_lower { byte.is_ascii_lowercase() } else { byte.is_ascii_uppercase() };
        let mut start = end - text[..end].iter().rev().take_while(same_case).count();
        start -= usize::from(is_lower && bytes::before(text, start).is_ascii_uppercase());
        let word = &text[start..end];
        end = start;
        Some((start, word))
    })
}

/// Whether `text` is one of the space-separated `list`, whatever its case and with any one digit after it.
pub(crate) fn is_among(text: &[u8], list: &str) -> bool {
    let text = &text[..DIGIT.start(text, text.len(), 1)];
    ALNUM.has(bytes::at(text, 0))
        && list.as_bytes().split(|&byte| byte == b' ').any(|word| word.eq_ignore_ascii_case(text))
}
