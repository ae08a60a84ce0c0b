"""Settings as the usual frameworks and services have them. Every value here is made up."""

import json

import pytest

from tests.secrets.test_values import KEY, redactor_for

HEX = "0f1e2d3c4b5a69788796a5b4c3d2e1f0"
UUID = "47868503-f3b3-3208-36a0-8584690ee635"
ORDINARY = rf"""DJANGO_SETTINGS_MODULE=config.settings.local
AUTH_LDAP_BIND_DN=cn=admin,dc=example,dc=com
AUTH_LDAP_USER_FILTER=(uid=%(user)s)
AUTH_ADMINS=alice@example.com,bob@example.com
AUTH_MODEL=App\Models\User
AUTH_PASSWORD_BROKER=admins
PASSWORD_REGEX=^(?=.*[A-Z]).+$
PASSWORD_COMPLEXITY=medium
PASSWORD_HASH=bcrypt
PASSWORD_RESET_PAGE=/auth/reset
PASSWORD_RESET_EMAIL=noreply@example.com
SECRET_NAME=prod/db/password
SECRET_ARN=arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-AbCdEf
USE_SECRETS=always
GOOGLE_APPLICATION_CREDENTIALS=service-account.json
JWT_SECRET_KEY=%kernel.project_dir%/config/jwt/private.pem
SSH_PRIVATE_KEY=$HOME/.ssh/id_rsa
TLS_KEY=certs/localhost+2-key.pem
PUSHER_APP_KEY=app-key
AUTH_TOKEN_KEY=auth_token
NEXT_PUBLIC_FIREBASE_API_KEY={KEY}
VITE_FIREBASE_APP_ID=1:123456789012:web:{HEX}
STRIPE_KEY=pk_test_{KEY}
STRIPE_PRO=price_1{KEY}
AZURE_TENANT_ID={UUID}
CLOUDFLARE_ACCOUNT_ID={HEX}
CONTRACT_ADDRESS=0x{HEX}
APP_IMAGE=nginx@sha256:{HEX}{HEX}
JWT_ACCESS_TOKEN_EXPIRATION=15m30s
REFRESH_TOKEN_MAX_AGE=60*60*24*7
SESSION_CLEANUP_CRON=0 */6 * * *
COOKIE_OPTIONS=Path=/; HttpOnly; SameSite=Strict
COOKIE_BANNER_TEXT=We use cookies. Is that OK?
POSTGRES_INITDB_ARGS=--auth-host=scram-sha-256
CONTACT=mailto:support@example.com
MAX_TOKEN=128000
EOS_TOKEN=<|im_end|>
TOKENIZER=mistralai/Mixtral-8x7B-v0.1
SORT_KEY=GSI1SK1
HOTKEY=Ctrl+Shift+P
CACHE_BYPASS=internal
OPENAI_API_KEY=sk-your-key-here
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxx
OPENAI_API_KEY=ollama
API_KEY=REPLACE_ME
DB_PASSWORD=$db_password
DB_PASSWORD=%env(DB_PASS)%
DB_PASSWORD=<%= ENV["DB_PASS"] %>
DATABASE_URL=postgresql://postgres:[YOUR-PASSWORD]@db.example.com:5432/postgres"""
# Between « and » stands what a program may print alone.
SECRET = f"""SECRET_KEY=«django-insecure-#k2$w(9z!p@x^4v&m*q=e_r+t-y7u%i)o0a1s3d5f6g8h»
SESSION_KEY=«#k2$w(9z!p@x^4v&m*q=e_r+t»
APP_KEY=base64:«{KEY}»
DB_PASSWORD=«Tr0ub4dor»#2024
PUBLIC_DB_PASSWORD=«swordfish»
MINIO_PUBLIC_BUCKET_SECRET_KEY=«{KEY}»
APP_KEYS=toBeKept1,«secondOne2»
BASIC_AUTH=admin:«swordfish»
NEO4J_AUTH=neo4j/«swordfish»
AUTH_HEADER=Bearer «{KEY}»
EXTRA=Authorization: Bearer «{KEY}»
OTEL_EXPORTER_OTLP_HEADERS=team=shop,api-key=«swordfish»
OTEL_EXPORTER_OTLP_HEADERS=Authorization=Basic «{KEY}»
JAVA_OPTS=-Xmx1g -Ddb.password=«swordfish»
REDIS_ARGS=--appendonly yes --requirepass «swordfish»
PG_DSN=host=db user=app password=«swordfish» dbname=shop
DB_SOURCE=app:«swordfish»@tcp(db:3306)/shop
PROXY=bob:«swordfish»@proxy.example.com:8080
ORACLE_URL=jdbc:oracle:thin:scott/«swordfish»@db:1521:xe
JDBC_URL=jdbc:sqlserver://db:1433;user=sa;password=«sword@fish»;encrypt=true
CONNECTION=Server=db;User Id=sa;Password=«sword, fish»;
BROKERS=amqp://a:first9pw@one,amqp://b:«swordfish»@two
POSTMARK_SERVER=«{UUID}»
WEATHER_APP_ID=«{HEX}»
VAULT_SECRET_ID=«{UUID}»
API_TOKEN_USER=«{KEY}»
ADMIN_HASH=«$2b$12${KEY}»
MNEMONIC=«gravity machine north sort system female filter attitude volume fold club stay»
SMTPPASS=«swordfish»
WIFI_PSK=«swordfish»
DB_PASS_READONLY=«swordfish»
PASSWORD_USER=«swordfish»
PASSWORD_BROKER=«Xk9!pq2»
VAULT_ENC_KEY=«thirty-two-characters-at-least»
export DEBUG=1 DB_PASSWORD=«swordfish»
export DB_PASSWORD=«swordfish»; export DEBUG=1"""


@pytest.mark.parametrize("line", ORDINARY.splitlines())
def test_an_ordinary_setting_is_shown(scratch, line):
    assert redactor_for(scratch, line).hide(line) == line


@pytest.mark.parametrize("marked", SECRET.splitlines())
def test_a_credential_is_masked_in_its_setting_and_alone(scratch, marked):
    line, credential = marked.replace("«", "").replace("»", ""), marked.partition("«")[2].partition("»")[0]
    hide = redactor_for(scratch, line).hide
    assert credential not in hide(line) and hide(f"got {credential} here").startswith("got [masked: ")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("secrets.yml", "smtp: {user: robert, password: swordfish}\n"),
        ("secrets.yml", "user: robert\npassword: &shared swordfish\n"),
        ("secrets.toml", 'db = { user = "robert", password = "swordfish" }\n'),
        ("secrets.json", '{\n// for development\n"User":"robert",\n"Password":"swordfish",\n}'),
        (".pgpass", "# robert\ndb:5432:*:robert:sword\\fish\n"),
        (".netrc", 'machine db login robert password "swordfish"\n'),
    ],
)
def test_only_the_password_of_a_login_is_masked(scratch, name, text):
    assert redactor_for(scratch, text, name).hide("robert swordfish").startswith("robert [masked: ")


def test_a_service_accounts_names_and_addresses_are_shown(scratch):
    email = "firebase-adminsdk-x1@shop-4f2a1.iam.gserviceaccount.com"
    plain = {
        "project_id": "shop-4f2a1",
        "client_email": email,
        "client_id": "112233445566778899001",
        "token_uri": "https://oauth2.googleapis.com/token",
        "client_x509_cert_url": f"https://www.googleapis.com/robot/v1/metadata/x509/{email.replace('@', '%40')}",
    }
    hide = redactor_for(scratch, json.dumps(plain | {"private_key_id": HEX}), "shop-adminsdk.json").hide_json
    assert hide([plain, HEX]) == [plain, "[masked: private_key_id]"]
